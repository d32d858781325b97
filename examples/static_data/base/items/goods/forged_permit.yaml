id: forged_permit
name: Forged Mining Permit
price: 750
volume: 0
tags: [contraband]
drop_rate: 0.02

tags: [defence]
fitting: {slot: hull}

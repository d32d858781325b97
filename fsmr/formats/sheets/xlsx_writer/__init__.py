"""Changes an xlsx workbook by splicing its XML, so that whatever fsmr does not know of stays as it is.

A Package holds the parts, and each worksheet's cells. A Shift says where lines and columns go, and whatever
names a cell follows it. The formulas that the changes reach are then computed again, by cellrune.
"""

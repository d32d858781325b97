"""Merges two branches of a sheet, as git's merge driver.

Each version is read as its Contents, and its lines and columns are matched with the base's. Cells are then
merged three ways, and written into one side's file. The result is read back, and whatever it lacks of either
side is a conflict. So an edit that fsmr cannot write need only be seen, to be safe.
"""

"""What a text editor asks about the place under its cursor.

`cursor` finds that place's path in the data, `in_sources` and `in_config` say what stands or may stand there,
and `answers` makes hovers, locations and renames of that. `session` keeps a project built while people type.
"""

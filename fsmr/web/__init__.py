"""Pages: the report of one build, and the live site. They share their templates and style."""

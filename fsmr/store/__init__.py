"""The LMDB store: its formats, its reader, and the writer with its bookkeeping."""

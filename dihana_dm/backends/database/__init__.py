"""The `Database` backend.

`cells` and `conditions` define how values compare, `memory_table` and `sql_table` evaluate
conditions, `table_file` reads files, and `database` combines them into the backend.
"""

from dihana_dm.backends.database.database import Database

__all__ = ["Database"]

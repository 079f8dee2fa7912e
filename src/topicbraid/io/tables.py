from .table.sheet import read_table as read_table

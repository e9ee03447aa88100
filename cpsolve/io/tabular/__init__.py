"""Tables of text cells, read from delimited text, workbooks, Parquet files and data frames."""

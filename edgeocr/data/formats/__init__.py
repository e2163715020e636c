"""Label formats, one a file. `table` lists them."""

"""Other projects' recognisers, rebuilt so that their state dicts load: one file a layout."""

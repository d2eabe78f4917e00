"""OMG IDL 4.2, as far as it defines data types: `reader` turns files into types, and `writer` types into text."""

# Tests of src/io that need no command line.

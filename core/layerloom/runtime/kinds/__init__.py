"""For each kind of data, how to read and encode it by a stored reading."""

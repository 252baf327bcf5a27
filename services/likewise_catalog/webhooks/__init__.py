"""Posts the change feed to the addresses that admins name."""

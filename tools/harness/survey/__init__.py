"""Every conversion pair, scan and interface on many shapes of data, ranked by the lead."""

"""What `net-tbl`, `net-plt` and `net-hist` can show for each iteration."""

"""Reading a finished result of any kind: filters, orders, pages and look-ups."""

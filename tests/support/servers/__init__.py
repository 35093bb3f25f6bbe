"""What the tests start: servers, and stand-ins for them."""

"""The servers. Routes are in `http/routes.py` (`serve`) and `page/routes.py` (`ui`)."""

# make picture    takes the picture in the README anew

.PHONY: picture
picture:
	@$(INSTALL_PACKAGES) build postgres python
	+@$(PARALLEL_MAKE) build/ward $(VENV)
	@PYTHONPATH=tests $(PYTHON) -B -m picture.take docs/console.svg

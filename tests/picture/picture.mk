# make picture    takes the pictures in the README anew

.PHONY: picture
picture:
	@$(INSTALL_PACKAGES) build postgres python
	+@$(PARALLEL_MAKE) build/san/ward $(VENV)
	@PYTHONPATH=tests $(PYTHON) -B -m picture.take docs

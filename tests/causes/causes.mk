# make score    how well real errors are grouped and classified; ERRORS=folder scores others

.PHONY: score
score: sanitized test-tools
	@WARD_ERRORS=$(if $(ERRORS),$(abspath $(ERRORS))) $(PYTEST) -s tests/causes/test_accuracy.py -k floor

"""What an auditor does with a stored result: admit, pack, replay and compare."""

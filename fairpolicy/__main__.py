from fairpolicy.cli.main import run

run()

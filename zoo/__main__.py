from zoo.cli.main import script

script()

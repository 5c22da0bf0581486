class ModuleDocFragment:
    DOCUMENTATION = """
options:
  home:
    description: Strongroom's home on the target. By default it is the user's usual one.
    type: path
  bin_dir:
    description:
      - The folder of the commands, by default C(~/.local/bin).
      - If it has no C(strongroom), the one on C(PATH) is used.
    type: path
"""

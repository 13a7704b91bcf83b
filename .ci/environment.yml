name: bellhop-lint
channels:
  - conda-forge
dependencies:
  - buf>=1.50,<2
  - clang-tools=22
  - clang=22
  - clangxx=22
  - compiler-rt=22
  - docker-compose
  - python=3.12
  - ruff
  - mypy
  - numpy

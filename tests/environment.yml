name: bellhop-tests
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pytest
  - grpcio
  - grpcio-tools
  - rosbags>=0.11,<0.12
  - lz4
  - pillow
  - postgresql>=16
  - selenium
  - zsh

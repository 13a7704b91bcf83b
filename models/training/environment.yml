name: bellhop-training
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pytorch-cpu>=2.6,<3
  - numpy
  - pillow
  - onnx
  - pip
  - pip:
      - opencv-python-headless>=4.10,<5
      - onnxruntime>=1.22,<2

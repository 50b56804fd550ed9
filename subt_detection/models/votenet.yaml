# Rebuilds votenet.onnx; votenet.md has the commands. The simulation is parta2_compact.yaml's.
simulation:
  seed: 1
  scenes: 3600
  views: 3
  worlds: [tunnel, room, open_ground, cave, corridor, car_park, tunnel, room, open_ground]
  sensors: [vlp16, vlp16, vlp16, vlp16, vlp16, vlp16, vlp16, vlp16, vlp16, vlp16, vlp16, vlp16, vlp16, vlp16, vlp16,
            hdl32, hdl32, os1_64, os1_128]
  sweeps: [1, 1, 1, 1, 2, 3, 5, 5, 5, 5]
training:
  seed: 1
  network: votenet
  steps: 12000
  crops: 14
  validations: 2

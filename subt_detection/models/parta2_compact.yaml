# Rebuilds parta2_compact.onnx; parta2.md has the commands.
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
  preset: compact
  steps: 17000
  mixed_precision: true

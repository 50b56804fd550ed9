# Rebuilds parta2.onnx; parta2.md has the commands.
simulation:
  seed: 1
  scenes: 6070
  views: 4
  worlds: [tunnel, room, open_ground, cave, corridor, car_park, tunnel, room, open_ground]
  sensors: [vlp16, vlp16, vlp16, vlp16, vlp16, vlp16, vlp16, vlp16, vlp16, vlp16, vlp16, vlp16, vlp16, vlp16, vlp16,
            vlp16, vlp16, vlp16, vlp16, vlp16, vlp16, vlp16, vlp16, vlp16, hdl32, hdl32, os1_64, os1_128]
  sweeps: [1, 1, 1, 1, 2, 3, 5, 5, 5, 5]
  artifacts: 12
training:
  seed: 1
  preset: rover
  steps: 3750
  crops: 16
  mined_crops: 0
  crop_m: 16
  learning_rate: 0.004
  judge_share: 2.64
  judge_batch: 1024
  real_ratio: 0.01

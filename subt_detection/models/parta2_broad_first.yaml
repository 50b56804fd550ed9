# The first round of parta2_broad.onnx; parta2_broad.md has the commands.
simulation:
  seed: 1
  scenes: 750
  views: 6
  worlds: [tunnel, room, flat, ruin, open_ground, cave, corridor, flat, car_park, tunnel, ruin, room]
  sensors: [vlp16, vlp16, vlp16, vlp16, vlp16, vlp16, vlp16, vlp16, vlp16, vlp16, hdl32, hdl32, os1_64, os1_128,
            os0_64, hdl64, solid_state, livox_avia, livox_mid360]
  sensor_height_m: [0.3, 2.2]
  sweeps: [1, 1, 1, 1, 1, 2, 5, 5, 5]
  artifacts: 12
  labels: [backpack, fire_extinguisher, survivor, survivor]
  decoys: 9
training:
  seed: 1
  steps: 4000
  class_weights: [1, 1, 1.6]
  crops: 16
  mined_crops: 4
  crop_m: 3.2
  learning_rate: 0.001
  judge_share: 1.1
  judge_batch: 96
  validations: 1

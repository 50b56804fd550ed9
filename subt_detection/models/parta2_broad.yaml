# The second round of parta2_broad.onnx, with more children and more furniture; parta2_broad.md has the commands.
simulation:
  seed: 11
  scenes: 480
  views: 6
  worlds: [office, tunnel, open_ground, room, car_park, tunnel, office, cave, flat, ruin]
  sensors: [vlp16, vlp16, vlp16, vlp16, vlp16, vlp16, vlp16, vlp16, vlp16, vlp16, hdl32, hdl32, os1_64, os0_64, hdl64,
            solid_state, livox_avia, livox_mid360]
  sensor_height_m: [0.35, 2.2]
  sweeps: [1, 1, 1, 1, 5, 5]
  artifacts: 10
  labels: [backpack, backpack, fire_extinguisher, survivor, survivor, survivor]
  child_share: 0.3
  sheltered_share: 0.12
  decoys: 9
  clutter: [5, 45]
training:
  seed: 2
  steps: 7000
  class_weights: [1, 1, 1.4]
  crops: 16
  mined_crops: 4
  crop_m: 3.2
  learning_rate: 0.0015
  judge_share: 1.5
  refiner_rate_share: 0.4
  judge_batch: 96
  validations: 1

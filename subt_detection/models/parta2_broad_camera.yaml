# The depth frames of the second round of parta2_broad.onnx; parta2_broad.md has the commands.
simulation:
  seed: 12
  scenes: 480
  views: 10
  worlds: [office, room, office, flat, tunnel, office, corridor, open_ground]
  sensors: [depth]
  sensor_height_m: [0.4, 2.4]
  artifacts: 9
  labels: [backpack, backpack, fire_extinguisher, survivor, survivor, survivor]
  child_share: 0.3
  sheltered_share: 0.3
  decoys: 6
  clutter: [5, 45]
  range_m: 6

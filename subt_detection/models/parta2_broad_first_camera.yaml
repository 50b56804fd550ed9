# The depth frames of the first round of parta2_broad.onnx; parta2_broad.md has the commands.
simulation:
  seed: 2
  scenes: 450
  views: 10
  worlds: [room, flat, tunnel, ruin, flat, corridor, cave, room, open_ground, car_park]
  sensors: [depth]
  sensor_height_m: [0.25, 2.3]
  artifacts: 8
  labels: [backpack, fire_extinguisher, survivor, survivor]
  decoys: 7
  clutter: [0, 40]
  range_m: 6

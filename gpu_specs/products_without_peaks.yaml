# Products for which frx has no table of peaks. The name selects the architecture; FP32, FP64 and DRAM peaks are
# computed from the device attributes when the input has them.
version: 1
products:
  RTX 2060: {cc: "7.5", source: name only}
  RTX 2070: {cc: "7.5", source: name only}
  RTX 2080: {cc: "7.5", source: name only}
  A30: {cc: "8.0", source: name only}
  A800: {cc: "8.0", source: name only}
  A16: {cc: "8.6", source: name only}
  RTX A4000: {cc: "8.6", source: name only}
  RTX A5000: {cc: "8.6", source: name only}
  RTX 3050: {cc: "8.6", source: name only}
  RTX 3060 Ti: {cc: "8.6", source: name only}
  RTX 3070: {cc: "8.6", source: name only}
  RTX 3070 Ti: {cc: "8.6", source: name only}
  RTX 3080 Ti: {cc: "8.6", source: name only}
  RTX 3090 Ti: {cc: "8.6", source: name only}
  L40: {cc: "8.9", source: name only}
  RTX 6000 Ada: {cc: "8.9", source: name only}
  RTX 4060 Ti: {cc: "8.9", source: name only}
  RTX 4070 Ti: {cc: "8.9", source: name only}
  H20: {cc: "9.0", source: name only}
  H800: {cc: "9.0", source: name only}
  GH200: {cc: "9.0", names: [GH200 480GB], source: name only}
  B100: {cc: "10.0", source: name only}
  GB200: {cc: "10.0", source: name only}
  B300: {cc: "10.3", source: name only}
  RTX 5060: {cc: "12.0", source: name only}
  RTX 5060 Ti: {cc: "12.0", source: name only}
  RTX 5070: {cc: "12.0", source: name only}
  RTX 5070 Ti: {cc: "12.0", source: name only}
  RTX 5080: {cc: "12.0", source: name only}
  RTX PRO 6000: {cc: "12.0", source: name only}
  GTX 1650: {cc: "7.5", tensor_cores: false, source: name only}
  GTX 1650 Ti: {cc: "7.5", tensor_cores: false, source: name only}
  GTX 1650 SUPER: {cc: "7.5", tensor_cores: false, source: name only}
  GTX 1660: {cc: "7.5", tensor_cores: false, source: name only}
  GTX 1660 Ti: {cc: "7.5", tensor_cores: false, source: name only}
  GTX 1660 SUPER: {cc: "7.5", tensor_cores: false, source: name only}

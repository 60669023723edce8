"""The numbers that each lowering gives, against XLA's. The files follow lib/Conversion/StableHLOToTRT."""

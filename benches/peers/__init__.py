"""The workloads of `noisescale bench` in other libraries. Run it with `benches/compare`."""

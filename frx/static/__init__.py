"""From CUDA source and PTX to facts: compiler output, the warp walk and occupancy."""

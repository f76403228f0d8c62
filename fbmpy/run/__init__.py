"""Jobs: joins the log, the data, the model and a sampler or trainer."""

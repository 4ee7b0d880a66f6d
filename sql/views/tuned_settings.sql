SELECT forecast, model, tuned_on, settings, rmse, r2 FROM tuning_results WHERE chosen

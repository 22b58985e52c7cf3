"""What a forecaster is: channels, cleaning, features, the model graph, its reference and its bundle."""

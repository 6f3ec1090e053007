"""The papers' own figures, to print beside ours. Each is TPR, FPR and mapping score."""

# Narasimhan, Fern and Raich (2017). Its first "Neal-0.5" row is threshold 0.4.
TABLE_1 = {
    "segnet": (0.988, 0.02),
    "SHS": (0.78, 0.03),
    "Neal 0.2": (0.89, 0.05),
    "Neal 0.3": (0.83, 0.04),
    "Neal 0.4": (0.76, 0.02),
    "Neal 0.5": (0.69, 0.02),
    "Neal 0.6": (0.62, 0.01),
}
TABLE_2 = {"segnet": 0.0924, "MLR": 0.111}  # Hamming loss

# The thesis on supervised hierarchical segmentation.
TABLE_5_1 = {
    "templates": (0.782, 0.029, 0.328),
    "templates+energy": (0.755, 0.026, 0.317),
    "templates+probability": (0.682, 0.020, 0.305),
    "templates+energy+probability": (0.729, 0.023, 0.327),
    "templates+rain": (0.782, 0.029, 0.327),
    "descriptors": (0.709, 0.031, 0.223),
}
TABLE_5_2 = {
    "templates": (0.704, 0.032, 0.296),
    "templates+energy": (0.702, 0.033, 0.298),
    "templates+probability": (0.663, 0.029, 0.292),
    "templates+energy+probability": (0.630, 0.026, 0.282),
    "templates+rain": (0.715, 0.032, 0.297),
    "descriptors": (0.941, 0.076, 0.261),
}
TABLE_5_3 = {
    "Energy 0.07": (0.747, 0.037, 0.136),
    "Energy 0.075": (0.599, 0.015, 0.167),
    "Energy 0.08": (0.530, 0.010, 0.160),
    "Energy 0.085": (0.471, 0.007, 0.154),
    "Energy 0.09": (0.416, 0.005, 0.139),
    "Neal 0.2": (0.889, 0.051, 0.211),
    "Neal 0.3": (0.829, 0.035, 0.226),
    "Neal 0.4": (0.761, 0.024, 0.226),
    "Neal 0.5": (0.693, 0.017, 0.217),
    "Neal 0.6": (0.619, 0.012, 0.203),
    "SHS": (0.782, 0.029, 0.328),
}

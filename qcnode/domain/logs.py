"""One log format for every process."""

import logging
import warnings


def start_logging(level: int = logging.INFO) -> None:
    logging.basicConfig(
        format="%(asctime)s %(levelname)-7s %(message)s", datefmt="%Y-%m-%d %H:%M:%S"
    )
    logging.getLogger("qcnode").setLevel(level)
    # pydicom quotes the values that it dislikes, and those can be a patient's.
    logging.getLogger("pydicom").propagate = False
    warnings.filterwarnings("ignore", module="pydicom|highdicom")

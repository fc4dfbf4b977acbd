import torch

CAPABILITY = torch.cuda.get_device_capability()


def pytest_report_header():
    return f"compute capability {CAPABILITY}"

"""steps: 24"""

import copy
import io

import torch
from common import make_model, train

model = make_model()
optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)
schedule = torch.optim.lr_scheduler.StepLR(optimizer, 1)
for is_zip in (True, False):
    train(model, optimizer)
    schedule.step()
    saved = io.BytesIO()
    torch.save(
        [copy.deepcopy(model).state_dict(), optimizer.state_dict()], saved, _use_new_zipfile_serialization=is_zip
    )
    optimizer.load_state_dict(torch.load(io.BytesIO(saved.getvalue()))[1])
    print(schedule.get_last_lr())

"""Work for two workers of one CPU: as a job's entrypoint, and as a Serve application."""

import ray
from ray import serve


@serve.deployment(num_replicas=2, ray_actor_options={"num_cpus": 1})
def hello():
    return "hello"


@ray.remote(num_cpus=1, max_restarts=-1, max_task_retries=-1)
class Actor:
    def is_up(self):
        return True


app = hello.bind()

if __name__ == "__main__":
    actors = [Actor.remote() for _ in range(2)]
    assert all(ray.get([actor.is_up.remote() for actor in actors]))

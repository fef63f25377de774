# For a Jetson Orin with JetPack 6. docs/guides/jetson.md says how to get a BASE, and how to run this.
ARG BASE
FROM ${BASE}
SHELL ["/bin/bash", "-euo", "pipefail", "-c"]
WORKDIR /workspace

# ROS may be Ubuntu's packages or a source build, which lies one folder deeper.
RUN ros=$(find /opt/ros -maxdepth 3 -name setup.bash | sort | tail -n 1) \
 && test -n "$ros" && echo "source $ros" > ros.sh

# The base's ONNX Runtime and PyTorch are built for the Jetson, and pip must not replace them.
COPY requirements requirements
RUN python3 -c "import onnxruntime as o; assert 'TensorrtExecutionProvider' in o.get_available_providers()" \
 && python3 -c "from importlib.metadata import version; print('torch==' + version('torch'))" > kept.txt \
 && python3 -m pip install --no-cache-dir --constraint kept.txt 'numpy<2' \
      -r requirements/runtime.txt -r requirements/vision.txt

COPY . src/vln_copilot_ros
RUN set +u && source ros.sh \
 && python3 -m colcon build --base-paths src src/vln_copilot_ros/interfaces

# Models, engines and maps outlive the container here.
# It runs as the drivers' user, who has no home here.
ENV HOME=/data XDG_CACHE_HOME=/data/cache HF_HOME=/data/cache/huggingface
RUN mkdir -m 777 /data
WORKDIR /data
VOLUME /data
ENTRYPOINT ["/bin/bash", "-c", "source /workspace/install/setup.bash && exec \"$@\"", "--"]
CMD ["ros2", "launch", "vln_copilot_ros", "robot.launch.py", "one_process:=true"]

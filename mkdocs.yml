# The manual. `make docs` builds it into site/, and `mkdocs serve` shows it as you edit.
site_name: vln_copilot_ros
site_description: Vision-and-language navigation for ROS 2 robots and for Matterport3D
use_directory_urls: false   # So that the pages also open straight from the disk

theme:
  name: material
  font: false               # The site loads nothing from other hosts
  features: [content.code.copy, navigation.footer, navigation.tabs]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: teal}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: teal}
extra_css: [style.css]

hooks: [tools/docs_hook.py]
watch: [README.md, config, examples, interfaces, vln_copilot_ros]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_signature_annotations: true
            signature_crossrefs: true
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            docstring_section_style: list
            filters: ["!^_"]
            line_length: 80

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

# With --strict, each of these fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: /source/

nav:
  - Home: index.md
  - Getting started:
      - getting_started/install.md
      - getting_started/simulated_house.md
      - getting_started/first_evaluation.md
      - getting_started/first_robot_run.md
  - Guides:
      - guides/talking.md
      - guides/console.md
      - guides/finding.md
      - guides/python.md
      - guides/robot.md
      - guides/ros.md
      - guides/jetson.md
      - guides/maps.md
      - guides/changing_home.md
      - guides/teaching.md
      - guides/copilot.md
      - guides/replay.md
      - guides/reports.md
      - guides/evaluation.md
      - guides/own_images.md
      - guides/policies.md
      - guides/training.md
      - guides/adaptation.md
      - guides/writing_instructions.md
  - Extending:
      - extending/world.md
      - extending/policy.md
      - extending/captioner.md
      - extending/robot_profile.md
      - extending/intent.md
  - Concepts:
      - concepts/architecture.md
      - concepts/instruction.md
      - concepts/map.md
      - concepts/network.md
      - concepts/papers.md
      - concepts/glossary.md
  - Reference:
      - reference/python_api.md
      - reference/commands.md
      - reference/parameters.md
      - reference/ros_interfaces.md
      - reference/file_formats.md
      - reference/metrics.md
      - reference/limits.md
  - Results:
      - results/navigation.md
      - results/language.md
      - results/seeing.md
      - results/robot.md
      - results/floors.md
      - results/month.md
      - results/localisation.md
      - results/copilot.md
      - results/adaptation.md
      - results/speed.md
      - results/model_card.md
  - Development: development.md

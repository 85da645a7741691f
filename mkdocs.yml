site_name: gridclust
site_description: scikit-learn's DBSCAN labels, many times faster
site_dir: build/site
strict: true
use_directory_urls: false  # so that the site can be read straight from the disk
hooks: [docs/tools/site_hooks.py]
watch: [README.md, CHANGELOG.md, src/gridclust]
exclude_docs: /tools/

# Paths are those of the repository. The hooks add a page for each public class and function under "Reference".
nav:
  - Home: README.md
  - Tutorial: docs/tutorial.md
  - User guide:
      - Moving from scikit-learn: docs/scikit-learn.md
      - Tables and coordinates: docs/coordinates.md
      - Where, when and who: docs/where-when-who.md
      - Choosing eps: docs/choosing-eps.md
      - HDBSCAN: docs/hdbscan.md
      - From labels to answers: docs/results.md
      - Live clusters: docs/streams.md
      - Wrong clocks in detail: docs/stream-clock.md
      - TemplateDBSCAN: docs/template.md
      - Dask: docs/distributed.md
  - Reference:
      - Overview: docs/reference.md
  - The project:
      - Performance: docs/performance.md
      - Changelog: CHANGELOG.md
      - Architecture: docs/architecture.md
      - Development: docs/development.md

validation:
  absolute_links: warn
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from another site; Pygments colours the code instead
  navigation_depth: 2
extra_css: [docs/site.css, pygments.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            heading_level: 1
            inherited_members: true
            filters: ["!^_"]
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

common: {color: "#c8c8c8"}
rare: {color: "#3f8cff"}
epic: {color: "#b45cff"}

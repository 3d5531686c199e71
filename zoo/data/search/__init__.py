"""Visual-search displays (Nicholson and Prinz, 2019): their layouts, and their pixels."""
